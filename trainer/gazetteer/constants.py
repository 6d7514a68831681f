"""Log odds that a name means a place. `python -m trainer.gazetteer.fit` prints these."""

from streamgeo.models.lm.tables import Blend

STARTER_SHIFT = 1.2
STARTER_BLEND = Blend(share=1.0, site_share=0.5, softness=3.0, next_door_km=10.0)
STARTER_CALIBRATION = [[0.0, 10.0], [0.0, 10.0]]

WEIGHTS = {
    "log_population": 0.38,
    "log_country_detail": 0.32,
    "county": 0.18,
    "state": -0.82,
    "country": -1.21,
    "behind_namesake": -0.47,
    "base": -2.71,
    "alternate": -1.71,
    "log_frequency": -0.17,
    "log_excess": -0.49,
    "rarely_ordinary": 0.94,
    "shortness": -0.59,
    "several_words": -0.16,
    "qualified": 2.21,
    "code": -1.98,
    "state_code": 2.04,
    "tag": 3.09,
    "capital": 1.83,
    "opening_capital": 1.06,
    "after_cue": 1.37,
    "after_comma": 1.89,
    "before_comma": 0.89,
    "in_longer_word": -1.5,
    "in_longer_tag": -1.4,
    "stem_of_tag": -2.09,
    "code_in_capitals": 2.65,
    "code_after_comma": 3.98,
}
