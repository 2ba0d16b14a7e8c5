"""How many cores are ours."""

import os

_GRANTED_BY = ("SLURM_CPUS_PER_TASK", "NSLOTS", "PBS_NUM_PPN", "NCPUS", "LSB_DJOB_NUMPROC")
"""Slurm, SGE, Torque, PBS and LSF. Not every site also binds a job to its cores."""


def allotted_cores() -> int:
    """The least of what the process is bound to, a container's quota, and what a batch system granted."""
    from joblib import cpu_count  # it loads numpy, which --help must not wait for

    values = (os.environ.get(name, "") for name in _GRANTED_BY)
    granted = [int(value) for value in values if value.isdecimal() and int(value) > 0]
    return min([int(cpu_count()), *granted])
