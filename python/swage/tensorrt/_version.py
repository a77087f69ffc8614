"""Which TensorRT's conventions hold where they conflict."""

import os

from swage._errors import InputError

_VERSIONS = {"8": "8.6.1", "10": "10.16.0"}
_chosen = os.environ.get("SWAGE_TENSORRT_VERSION") or "8"
if _chosen not in _VERSIONS:
    raise InputError(f"SWAGE_TENSORRT_VERSION is '{_chosen}'", "set it to 8 or 10, or unset it")

MAJOR = int(_chosen)
VERSION = _VERSIONS[_chosen]
