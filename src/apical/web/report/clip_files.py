"""The files in a clip's folder that follow its corrections."""

from apical.measure.curves import frame_table
from apical.results import layout
from apical.results.clip import StoredClip, corrections_lock
from apical.results.result import write_result
from apical.web.report.pages import write_report
from apical.web.report.tables import write_table
from apical.web.report.upgrade import remake_pictures


def write_clip_files(clip: StoredClip) -> None:
    """Write `frames.csv` and the report. A clip that was refused and never reviewed has neither."""
    result, now = clip.result, clip.assessment
    remake_pictures(clip)
    if result.assessment_version != layout.ASSESSMENT_VERSION:
        with corrections_lock(result.folder.parent):
            if layout.folder_stamp(result.folder) == clip.stamp:
                write_result(result, clip.automatic)
    if now.tracing and now.reported:
        table = frame_table(now.tracing)
        rows = zip(*(column.tolist() for column in table.values()), strict=True)
        cells = (dict(zip(table, row, strict=True)) for row in rows)
        write_table(result.folder / layout.FRAMES, list(table), cells)
    else:
        (result.folder / layout.FRAMES).unlink(missing_ok=True)
    if now.tracing and (now.reported or clip.automatic.reported):
        write_report(clip)
    else:
        (result.folder / layout.REPORT).unlink(missing_ok=True)
