"""The exceptions, which mirror those of the C++ library."""


class Error(Exception):
    """Any failure: `where` names the node or file, `cause` the fault and `cure` what to do."""

    def __init__(self, cause: str, cure: str = "", where: str = "") -> None:
        super().__init__(cause, cure, where)
        self.cause = cause
        self.cure = cure
        self.where = where

    def __str__(self) -> str:
        text = f"{self.where}\n  cause: {self.cause}" if self.where else self.cause
        return f"{text}\n  cure:  {self.cure}" if self.cure else text


class InputError(Error):
    """A bad option, name, type, file or model."""


class ShapeError(InputError):
    """Shapes that clash, or that lie outside an engine's ranges."""


class UnsupportedError(Error):
    """A valid model that Swage cannot compile."""


class DeviceError(Error):
    """A device, or a library that it needs, is missing or has failed."""


class InternalError(Error):
    """A bug in Swage."""
