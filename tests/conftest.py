pytest_plugins = [
    "tests.support.kafka",
    "tests.support.models",
    "tests.support.workers",
]
