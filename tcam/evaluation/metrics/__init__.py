"""The figures of the benchmarks. All are shares from 0 to 1."""
