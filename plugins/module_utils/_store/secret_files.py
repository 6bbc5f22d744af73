"""The files that hold an instance's keys and secret variables, and how they change together with a release."""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import shlex
from dataclasses import dataclass

from .._system.files import make_directory, read_text, remove_file, write_atomically

KEYS, ENV, TRIAL_ENV = "keys.json", "env.sh", "trial-env.sh"
_TRIAL_KEYS, _EARLIER_KEYS, _TRIAL_ID = "trial-keys.json", "earlier-keys.json", "trial-id"


def secret_file_texts(keys: list[str], environment: dict[str, str]) -> dict[str, str]:
    exports = "".join(f"export {name}={shlex.quote(value)}\n" for name, value in sorted(environment.items()))
    return {KEYS: json.dumps({"keys": keys}), ENV: exports}


def salted_digest(salt: str, content: str) -> str:
    """Return a hash with which the controller can compare a secret, without either side printing it."""
    return hashlib.sha256((salt + content).encode()).hexdigest()


@dataclass(frozen=True)
class SecretFiles:
    """A trial's secrets are written before anything stops.

    Every later step only renames a file, so it works on a full disk, and can be repeated after a crash.
    """

    folder: str

    def path(self, name: str) -> str:
        return os.path.join(self.folder, name)

    def keys(self) -> list[str]:
        return self._keys_in(KEYS) or []

    def has_damaged_keys(self) -> bool:
        """Return whether the file is missing or unusable. The engine then refuses every request."""
        return not self.are_hidden() and self._keys_in(KEYS) is None

    def are_hidden(self) -> bool:
        """Return whether this user may not read them, as in a plan without root."""
        return os.path.exists(self.folder) and not os.access(self.folder, os.R_OK)

    def _keys_in(self, name: str) -> list[str] | None:
        try:
            keys = json.loads(read_text(self.path(name)))["keys"]
        except (ValueError, KeyError, TypeError):
            return None
        return keys if isinstance(keys, list) and all(isinstance(key, str) for key in keys) else None

    def values(self) -> list[str]:
        """Return every value that must not reach a log. A very short one would only blot out parts of other words."""
        found = [key for name in (KEYS, _EARLIER_KEYS) for key in self._keys_in(name) or []]
        for name in (ENV, TRIAL_ENV):
            with contextlib.suppress(ValueError):  # the engine cannot read a damaged file either
                found += [word.partition("=")[2] for word in shlex.split(read_text(self.path(name)))]
        return [value for value in found if len(value) >= 8]

    def texts(self) -> dict[str, str]:
        """Return the files in use, for `restore`."""
        return {name: read_text(self.path(name)) for name in (KEYS, ENV)}

    def restore(self, texts: dict[str, str]) -> None:
        for name, text in texts.items():
            if not os.path.exists(self.path(name)) or text != read_text(self.path(name)):
                self._save(name, text)

    def save_keys(self, keys: list[str]) -> None:
        self._save(KEYS, secret_file_texts(keys, {})[KEYS])

    def stage(self, trial_id: str, keys: list[str] | None = None, environment: dict[str, str] | None = None) -> bool:
        """Write the secrets of a trial, and return whether they are new. None stands for those in use."""
        texts, proven_env = secret_file_texts(keys or [], environment or {}), read_text(self.path(ENV))
        staged_env = proven_env if environment is None else texts[ENV]
        self._save(TRIAL_ENV, staged_env)
        if not os.path.exists(self.path(ENV)):
            self._save(ENV, staged_env)  # a tool that runs beside an engine on trial reads this one
        has_new_keys = keys is not None and keys != self._keys_in(KEYS)
        if has_new_keys:
            self._save(_TRIAL_KEYS, texts[KEYS])
            # Keys that repair a damaged file stay, whatever becomes of the trial.
            is_repair = keys and self.has_damaged_keys()
            self._save(_EARLIER_KEYS, texts[KEYS] if is_repair else read_text(self.path(KEYS)))
        self._save(_TRIAL_ID, trial_id)
        return has_new_keys or staged_env != proven_env

    def changes_keys(self) -> bool:
        """Return whether a failure of the staged trial brings other keys back."""
        earlier, staged = self._keys_in(_EARLIER_KEYS), self._keys_in(_TRIAL_KEYS)
        return earlier is not None and earlier != (self.keys() if staged is None else staged)

    def staged_for(self) -> str:
        """Return the id of the trial whose secrets are not settled yet, if there is one."""
        return read_text(self.path(_TRIAL_ID))

    def uses_trial_keys(self) -> bool:
        return os.path.exists(self.path(_EARLIER_KEYS)) and not os.path.exists(self.path(_TRIAL_KEYS))

    def activate(self) -> None:
        """Put the trial's keys in use."""
        self._rename(_TRIAL_KEYS, KEYS)

    def settle(self, proven_trial: str | None) -> None:
        """Keep the staged secrets if their trial is the proven one, and otherwise bring the earlier ones back."""
        staged_for = self.staged_for()
        if staged_for == proven_trial:
            self.activate()
            self._rename(TRIAL_ENV, ENV)
        elif staged_for:
            self._rename(_EARLIER_KEYS, KEYS)
        for name in (_TRIAL_ID, _TRIAL_KEYS, _EARLIER_KEYS, TRIAL_ENV):
            remove_file(self.path(name))

    def _rename(self, source: str, target: str) -> None:
        with contextlib.suppress(FileNotFoundError):
            os.rename(self.path(source), self.path(target))

    def _save(self, name: str, content: str) -> None:
        make_directory(self.folder, 0o700)
        # The engine may run as another user, who then owns the files.
        owner = next((os.stat(each).st_uid for each in map(self.path, (KEYS, ENV)) if os.path.exists(each)), -1)
        write_atomically(self.path(name), content, 0o600, owner)
