"""EF from mitral annular displacement (the RNMF paper's section 2.5)."""

DISPLACEMENT_RANGE_PERCENT = (0.52, 22.0)
"""Below this the parabola is negative, and above it the fall is only an artefact of the fit."""


def ef_from_displacement(md_percent: float) -> float | None:
    """Equation 3, for a displacement in percent of end-diastolic length; at most 66.3."""
    if not DISPLACEMENT_RANGE_PERCENT[0] <= md_percent <= DISPLACEMENT_RANGE_PERCENT[1]:
        return None
    return -4.256 + 8.263 * md_percent - 0.242 * md_percent**2
