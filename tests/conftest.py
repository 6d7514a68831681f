pytest_plugins = [
    "tests.support.kafka",
    "tests.support.maps",
    "tests.support.models",
    "tests.support.tools",
    "tests.support.workers",
]
