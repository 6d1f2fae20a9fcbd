"""The Angoff method: cuts from the scores that raters expect of a borderline examinee."""
