"""Tells whether this process runs under scripts/loopback-only."""

import os
from pathlib import Path

ADVICE = "Ray, Spark and S3 probe outside addresses, so this runs only under scripts/loopback-only"


def is_confined():
    """Whether the script's settings are in place, and no route leads anywhere but to loopback."""
    routes = Path("/proc/self/net/route").read_text().splitlines()[1:]
    devices = {line.split()[0] for line in routes}
    ipv6 = Path("/proc/self/net/ipv6_route")
    if ipv6.exists():
        devices |= {line.split()[-1] for line in ipv6.read_text().splitlines()}
    return devices <= {"lo"} and os.environ.get("AWS_EC2_METADATA_DISABLED") == "true"
