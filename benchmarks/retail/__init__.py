"""Recommendations against EASE and SciPy, and utility against SPMF."""
