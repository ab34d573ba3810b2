"""The storm: `workloads` run on a `testbed` through `faults`, and an `audit` follows."""
