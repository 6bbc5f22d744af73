"""The simulated hccn_tool. `links` in the board's description overrides what a topic prints, by `<card> <topic>`."""

import json
import socket
import sys
import zlib


def main() -> None:
    _i, card, topic, _g, *_more = sys.argv[1:]
    with open("/etc/lab/board.json") as file:
        overrides = json.load(file)["links"]
    usual = {
        "-link": "link status: UP",
        "-net_health": "net health status: Success",
        "-ip": f"ipaddr:29.1.{zlib.crc32(socket.gethostname().encode()) % 250}.{int(card) + 1}\nnetmask:255.255.0.0",
        "-tls": "dev_id:0, tls switch[0](0:disable, 1:enable), tls alarm time threshold[60]days",
        "-ping": "3 packets transmitted, 3 received, 0.00% packet loss",
    }
    print(overrides.get(f"{card} {topic}", usual[topic]))


if __name__ == "__main__":
    main()
