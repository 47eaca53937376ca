"""What a header says of the third axis. `sweep` asks the pixels."""

NOT_TIME = "a 3-D volume, not a 2-D cine: its third axis is distance, not time"
_SLICE_STEPS_MM = 0.1, 10.0
"""Outside these a third spacing is a frame's time, in seconds or in milliseconds."""
_PLACEHOLDERS_MM = 1.0, 1.54
"""What writers put where the third axis is time. The second is that of CAMUS's older release."""


def is_slice_step(step: float, mm_per_unit: float) -> bool:
    """Whether a volume file's third spacing states a distance between slices."""
    step_mm = round(abs(step) * mm_per_unit, 4)
    low, high = _SLICE_STEPS_MM
    return step != 1 and step_mm not in _PLACEHOLDERS_MM and low < step_mm < high
