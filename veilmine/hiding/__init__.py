"""`veilmine.hide`: its arguments, its rules file and the files that it writes."""
