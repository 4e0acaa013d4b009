"""The package's exceptions."""


class Error(RuntimeError):
    """A model could not be compiled, loaded or run."""


class InvalidArgument(Error, ValueError):
    """An input or an option does not fit the model."""


class CompileError(Error):
    """The compiler refused the model. The message holds its diagnostics."""


class CompilerCrash(CompileError):
    """The compiler was killed, or met a fault of its own."""
