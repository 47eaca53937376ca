"""What an analysis leaves on disk: results, tables, pictures and pages."""
