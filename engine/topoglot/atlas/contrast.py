"""What sets a text's domain apart from the rest of an atlas, for adapting another model.

A neural model already knows general language, so it gains only from the ratio of the domain's
mixture to a background. The total model is a poor background, because it holds the domain's own
n-grams and the ratio cancels exactly where the domain has most to say. The background is therefore
a mixture of the other domains.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from topoglot.atlas.routing import Evidence
from topoglot.atlas.stored import StoredAtlas
from topoglot.lm.mixture_weights import fit_weights, perplexity
from topoglot.text.corpus import Corpus

# Each of two factors of the strength rises from 0 to 1 between these gains of the domains, in nats
# per token. A domain that fills much of an atlas gains little over the total model, so that gain
# need only be real. General text, such as news, gains little over the background.
_GAINS_OVER_TOTAL, _GAINS_OVER_BACKGROUND = (0.05, 0.12), (0.45, 0.7)
_CHANCE_GAIN = 2.0  # A mixture gains about this many nats on any text that it was fitted to.
_OWN_WEIGHT = 0.03  # A domain with this weight in the mixture loses most of its background share.


@dataclass(frozen=True, eq=False)
class Contrast:
    """Two mixtures of an atlas's components, and how far their ratio is to be trusted."""

    domain: NDArray[np.float64]
    background: NDArray[np.float64]
    strength: float  # It is 0 where no domain fits clearly better than the rest of the atlas.

    @classmethod
    def of(cls, atlas: StoredAtlas, text: Corpus) -> "Contrast":
        """Fit a text in the atlas's language."""
        return cls.fit(atlas, Evidence.of(atlas.mixture, text).rows())

    @classmethod
    def fit(cls, atlas: StoredAtlas, probabilities: NDArray[np.float32]) -> "Contrast":
        """Fit the rows of a text's `Evidence`."""
        n_domains, total = len(atlas.clusters), len(atlas.components)
        domain = fit_weights(probabilities, total)
        background = np.eye(total + 1)[total]
        if n_domains < 2 or not len(probabilities):
            return cls(domain, background, 0.0)
        # Topics are left out here, since their gain grows with their number on any text.
        coarse = probabilities[:, [*range(n_domains), total]]
        weights = fit_weights(coarse, n_domains)
        shares = np.sqrt([cluster.words + 1 for cluster in atlas.clusters])
        shares *= np.exp(-weights[:-1] / _OWN_WEIGHT)
        background[:n_domains], background[total] = shares / shares.sum(), 0
        fitted = np.log(perplexity(coarse, weights)) + _CHANCE_GAIN / len(coarse)
        over_total = np.log(perplexity(coarse[:, -1:], [1])) - fitted
        over_background = np.log(perplexity(probabilities, background)) - fitted
        strength = np.interp(over_total, _GAINS_OVER_TOTAL, (0, 1))
        strength *= np.interp(over_background, _GAINS_OVER_BACKGROUND, (0, 1))
        return cls(domain, background, float(strength))


def bonus(domain: NDArray[np.floating], background: NDArray[np.floating]) -> NDArray[np.floating]:
    """Return what to add to a model's score, from natural log probabilities under both mixtures.

    The ratio counts for more where the domain expects the token, since two small probabilities
    differ mostly by chance. A little of the domain's own log probability keeps text fluent.
    """
    expected = np.exp(np.minimum(domain, 0) / 4)
    return (0.26 + 0.23 * expected) * (domain - background) + 0.03 * domain
