"""The settings of the sparse-coding locator. Without a preset, validation chooses the others."""

import click

from streamgeo.cli.options import Decorator, option, together

SPARSE_FLAGS = (
    "embedding",
    "regions",
    "patch_size",
    "whitening",
    "atoms",
    "sparsity",
    "upconversion",
    "refinements",
    "match",
    "pooling",
    "table_rows",
    "neighbours",
    "vote",
    "grid_degrees",
    "reach_km",
)


def _count(flag: str, least: int, most: int | None, text: str) -> Decorator:
    return option(flag, type=click.IntRange(least, most), metavar="N", help=text)


def _amount(flag: str, least: float, most: float, text: str) -> Decorator:
    return option(flag, type=click.FloatRange(least, most), metavar="X", help=text)


def _choice(flag: str, choices: list[str], text: str) -> Decorator:
    return option(flag, type=click.Choice(choices, case_sensitive=False), help=text)


sparse_options = together(
    _choice(
        "--embedding",
        ["regions", "bag-of-words", "word-sequence"],
        "Sparse coding: how words become a vector.  [default: regions; paper: bag-of-words]",
    ),
    _count("--regions", 2, 1024, "Regions in the regional embedding.  [default: 64]"),
    _count("--patch-size", 1, 1024, "Numbers in a patch.  [paper: 64]"),
    _amount("--whitening", 1e-6, 1e6, "Epsilon, over the largest eigenvalue.  [paper: 0.001]"),
    _count("--atoms", 1, 8192, "Atoms in a dictionary.  [paper: 640]"),
    _count("--sparsity", 1, None, "Atoms in a code.  [paper: 8]"),
    option(
        "--upconversion/--no-upconversion",
        default=None,
        help="Restore subsampled text with joint dictionaries.  [paper: with --subsample]",
    ),
    _count("--refinements", 0, None, "Refinement steps after upconversion.  [paper: 5]"),
    _choice("--match", ["code", "reconstruction"], "What is looked up.  [paper: code]"),
    _count("--pooling", 1, 1_000_000, "Patches in a max-pooling group.  [paper: 10]"),
    _count("--table-rows", 1, None, "The most authors in the lookup table.  [default: 8000]"),
    _count("--neighbours", 1, None, "The nearest authors that vote.  [paper: 30]"),
    _choice("--vote", ["average", "grid", "densest"], "How they agree.  [paper: grid]"),
    _amount("--grid-degrees", 0.1, 360, "The side of a cell in the grid vote.  [paper: 5]"),
    _amount("--reach-km", 1, 20_000, "Where a neighbour counts half, in the densest vote."),
)
