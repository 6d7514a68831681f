"""Log odds that a name means a place. `python -m trainer.gazetteer.fit` prints these."""

from streamgeo.models.lm.tables import Blend

STARTER_SHIFT = 1.2
STARTER_BLEND = Blend(share=1.0, softness=3.0)
STARTER_CALIBRATION = [[0.0, 10.0], [0.0, 10.0]]

WEIGHTS = {
    "log_population": 0.4,
    "log_country_detail": 0.4,
    "county": 0.06,
    "state": -0.81,
    "country": -1.31,
    "behind_namesake": -0.45,
    "base": -2.71,
    "alternate": -1.39,
    "log_frequency": -0.25,
    "log_excess": -0.45,
    "rarely_ordinary": 0.93,
    "shortness": -0.52,
    "several_words": -0.51,
    "qualified": 2.26,
    "code": -2.09,
    "state_code": 2.2,
    "tag": 3.12,
    "capital": 1.82,
    "opening_capital": 1.15,
    "after_cue": 1.33,
    "after_comma": 1.97,
    "before_comma": 0.82,
    "in_longer_word": -1.47,
    "in_longer_tag": -1.39,
    "code_in_capitals": 2.62,
    "code_after_comma": 4.09,
}
