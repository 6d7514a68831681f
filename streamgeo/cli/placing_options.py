"""The settings of the 2010 paper's locator. Any of them, given alone, changes run1."""

import click

from streamgeo.cli.options import option, together

PLACING_FLAGS = (
    "areas",
    "features",
    "smoothing",
    "mu",
    "jm_lambda",
    "min_accuracy",
    "similar_photos",
)


def counts(text: str) -> tuple[int, ...]:
    parts = [part.strip() for part in text.split(",")]
    if not all(part.isdecimal() and int(part) > 0 for part in parts):
        raise click.BadParameter(
            f"{text!r} is not a list of positive whole numbers, such as 2000,500,50"
        )
    return tuple(map(int, parts))


placing_options = together(
    option(
        "--areas",
        type=counts,
        metavar="N,...",
        help="run1 to run4: areas at each level, finest first.  [run1: 2000,500,50]",
    ),
    option(
        "--features",
        type=counts,
        metavar="N,...",
        help="Terms kept for each area, by level.  [run1: 175,3200,32000]",
    ),
    option(
        "--smoothing",
        type=click.Choice(["dirichlet", "jelinek-mercer", "laplace"], case_sensitive=False),
        help="How an area's term counts are smoothed.  [run1: dirichlet]",
    ),
    option(
        "--mu",
        type=click.FloatRange(1e-6, 1e12),
        metavar="X",
        help="The weight of the Dirichlet prior.  [run1: 1750]",
    ),
    option(
        "--jm-lambda",
        type=click.FloatRange(0, 1, min_open=True, max_open=True),
        metavar="X",
        help="Jelinek-Mercer's weight on the area's own counts.  [run2: 0.8]",
    ),
    option(
        "--min-accuracy",
        type=click.IntRange(1, 16),
        metavar="N",
        help="Search only photos with this Flickr accuracy or more, or none stated.  [run1: 16]",
    ),
    option(
        "--similar-photos",
        type=click.IntRange(min=0),
        metavar="K",
        help="Answer with the weighted centre of the K most similar; 0 for the medoid.  [run1: 1]",
    ),
)
