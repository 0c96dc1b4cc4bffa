"""Grading a folder of students' notebooks: `afs grade`. It runs the students' code."""
