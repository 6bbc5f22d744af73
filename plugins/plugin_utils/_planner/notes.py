"""What a plan has to say besides its choices."""

from __future__ import annotations

from dataclasses import dataclass, field

from ...module_utils._errors import AscendError

FORCE_HINT = "This rests on the collection's own estimates or tables; vllm_force=true tries anyway."


@dataclass
class Notes:
    force: bool = False
    reasons: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    blockers: list[str] = field(default_factory=list)

    def because(self, choice: str, reason: str) -> None:
        self.reasons.append(f"{choice}: {reason}")

    def doubt(self, objection: str, cause: str = "unsupported") -> None:
        """A refusal that the user can overrule."""
        if not self.force:
            raise AscendError(f"{objection}\n{FORCE_HINT}", cause)
        self.warnings.append(f"Overruled by vllm_force: {objection}")
