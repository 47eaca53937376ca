"""The mitral valve, by robust non-negative matrix factorisation (Dukler et al.)."""
