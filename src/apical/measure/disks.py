"""Lengths, areas and volumes by the method of disks (ASE/EACVI 2015).

Results are in the units of `pixel`: mm and cubic mm where the scale is known.
"""

from dataclasses import dataclass

import numpy as np

from apical.core.arrays import Array, Spacing

DISKS = 20


@dataclass(frozen=True, eq=False)
class Disks:
    """The geometry of one outline, or of an array of them along the leading axes."""

    base: Array
    """The middle of the annulus."""
    apex: Array
    """The point farthest from it."""
    length: Array
    diameters: Array
    """From base to apex."""
    chords: Array
    """(disk, end, 2): each diameter's ends, for drawing."""
    area: Array

    @property
    def volume(self) -> Array:
        """The volume if every disk is round, as a single view must assume."""
        return disk_volume(self.diameters, self.diameters, self.length)


def fit_disks(outlines: Array, pixel: Spacing) -> Disks:
    """Cut outlines, closed straight across the annulus, into disks along their long axes."""
    points = outlines * pixel
    base = (points[..., 0, :] + points[..., -1, :]) / 2
    points = points - base[..., None, :]
    reach = np.hypot(points[..., 0], points[..., 1])
    farthest = reach.argmax(-1)[..., None, None]
    tip, length = np.take_along_axis(points, farthest, -2)[..., 0, :], reach.max(-1)
    with np.errstate(invalid="ignore", divide="ignore"):
        axis = tip / length[..., None]
        normal = axis[..., ::-1] * (1, -1)
        along, across = ((points * each[..., None, :]).sum(-1) for each in (axis, normal))
        along_next, across_next = np.roll(along, -1, -1), np.roll(across, -1, -1)
        levels = length[..., None] * (np.arange(DISKS) + 0.5) / DISKS
        rise = levels[..., None] - along[..., None, :]
        direction = (rise >= 0).astype(int) - (levels[..., None] >= along_next[..., None, :])
        slope = ((across_next - across) / (along_next - along))[..., None, :]
        crossing = np.where(direction != 0, across[..., None, :] + rise * slope, 0)
    diameters = np.abs((crossing * direction).sum(-1))
    ends = np.stack([crossing.min(-1), crossing.max(-1)], -1)
    centres = base[..., None, :] + levels[..., None] * axis[..., None, :]
    chords = centres[..., None, :] + ends[..., None] * normal[..., None, None, :]
    area = np.abs((along * across_next - along_next * across).sum(-1)) / 2
    return Disks(base, base + tip, length, diameters, chords, area)


def wall_length(outlines: Array, pixel: Spacing) -> Array:
    """The length of outlines from hinge to hinge, whose change is longitudinal strain."""
    return np.asarray(np.linalg.norm(np.diff(outlines, axis=-2) * pixel, axis=-1).sum(-1))


def disk_volume(first: Array, second: Array, length: Array | float) -> Array:
    """V = (pi / 4) (L / 20) sum(a b), for two views' diameters."""
    return np.asarray(np.pi / 4 * length / DISKS * (first * second).sum(-1))


def biplane_volumes(diameters: Array, lengths: Array, *, one_length: bool = False) -> Array:
    """Volumes from diameters (view, phase, disk) and lengths (view, phase).

    The ASE rule takes the longer view's length for each phase. CAMUS's stored EF takes
    `one_length`, the longest of all, for both phases, and so reads about 7 points lower.
    """
    return disk_volume(diameters[0], diameters[1], lengths.max(None if one_length else 0))


def ejection_fraction(diastolic: Array | float, systolic: Array | float) -> float:
    """The share lost from diastole to systole, in percent: of volumes, or for area EF of areas."""
    return float(100 * (1 - systolic / diastolic))


def annular_excursion(diastolic: Array, outlines: Array, pixel: Spacing) -> Array:
    """How far the (septal, lateral) hinges have moved towards the apex since end-diastole.

    Movement is along the diastolic long axis.
    """
    disks = fit_disks(diastolic, pixel)
    moved = (outlines - diastolic)[..., [0, -1], :] * pixel
    return np.asarray(moved @ ((disks.apex - disks.base) / disks.length))
