"""The Faust worker: batches in from Kafka, through the pipeline, records out.

`app` wires it together. `hooks` feeds the agents and commits, `stages` is what the agents do, and
`authors` and `routing` carry author scope.
"""
