"""Van Laere, Schockaert and Dhoedt, "Ghent University at the 2010 Placing Task"."""
