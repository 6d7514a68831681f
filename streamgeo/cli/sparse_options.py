"""The settings of the sparse-coding locator."""

from streamgeo.cli.options import together

SPARSE_FLAGS: tuple[str, ...] = ()

sparse_options = together()
