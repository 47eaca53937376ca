"""What a file's header says, without its pixels."""

from apical.cine.facts import FileFacts, file_facts

__all__ = ["FileFacts", "file_facts"]
