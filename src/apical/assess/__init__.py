"""From an observation and its corrections to values and a status; from clips to a study.

Everything here is pure and quick, and needs neither pixels nor a model.
"""
