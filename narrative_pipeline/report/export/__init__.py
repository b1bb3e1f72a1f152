"""Tables for R, Stata and spreadsheets."""
