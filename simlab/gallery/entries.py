"""The gallery's entries: what each figure shows, from which experiments, and the slips in its source."""

from typing import NamedTuple


class Entry(NamedTuple):
    name: str
    heading: str
    experiments: tuple[str, ...]
    text: str
    errata: tuple[str, ...] = ()


ROLKE = "Rolke's lecture notes, *Hypothesis Testing Basics*"
PAPER = "*Resolving Jeffreys-Lindley Paradox* (arXiv:2503.14650)"
ENTRIES = [
    Entry(
        "lindley-curve",
        "The Lindley curve",
        ("lindley-curve",),
        f"From {PAPER}. The paradox needs z to stay put as n grows.",
    ),
    Entry(
        "regression-priors",
        "The paradox in a regression",
        ("regression-priors",),
        "Three predictors are tested, and p stays at 0.05. `jzs` and `g` expect effects of one size at "
        "every n, so they turn to H0. `hyper-g` (Liang and others 2008) expects effects that shrink as the "
        "standard error does, so it never turns.",
    ),
    Entry("rolke-histograms", "p-values under four means", ("pvalues",), f"From {ROLKE}."),
    Entry(
        "rolke-densities",
        "The density of p",
        ("pvalues",),
        f"From {ROLKE}. Lines are exact over bins of 0.01.",
    ),
    Entry(
        "rolke-posteriors",
        "The rejection sampler",
        ("rejection", "rejection-spread"),
        f"From {ROLKE}. The table has 1e8 draws. simlab splits its draws evenly between the hypotheses, "
        "so at lambda = 0.3 its spread differs a little from that of the notes' sampler.",
        ("The printed posteriors are within the noise of a million draws, of which a few hundred are kept.",),
    ),
    Entry(
        "examples",
        "Coins, ESP, collisions and letters",
        ("examples",),
        f"The coins and letters are Dobreva's (365 Data Science), the ESP trials are from {PAPER}, and "
        "Spanos's "
        f"collisions and the textbook are from {ROLKE}. Against a point alternative the coin shows no "
        "paradox.",
        (
            "Coin flips: 0.02 is an upper bound on p, and the proportion 0.4988 is cut short to 0.498.",
            "ESP trials: 0.01 is an upper bound on p. The z of 3.615 comes from a rounded proportion; it "
            "is 3.614.",
            "Collisions: one line gives 0.0027 as the one-sided tail, which is half that.",
            "New textbook: the notes compute with a mean of 78.2 for the stated 78.1, and a normal for "
            "Student's t.",
        ),
    ),
    Entry(
        "margin",
        "The margin remedy",
        ("margin", "margin-level"),
        f"Proposed in {PAPER}. The lines of `overlap` and `tost` lie on each other at 0.",
        (
            "The edge of the range 0.4995 to 0.5005 is 10.22 standard errors out, not 3.615.",
            "The level of a 99% interval is given as 0.01%; it is 1%.",
        ),
    ),
    Entry(
        "assumptions",
        "Doubtful assumptions and failed replications",
        ("assumptions", "replication"),
        f"Two more points of {PAPER}, which prints no numbers for them.",
    ),
    Entry(
        "selection",
        "Selective reporting",
        ("selection",),
        "By the method of Cox, *Principles of Statistical Inference*, 5.14 and 5.15.",
    ),
    Entry(
        "conflict",
        "Prior-data conflict",
        ("conflict", "conflict-cases"),
        "By the method of Cox, in the same sections.",
    ),
    Entry(
        "berger-sellke",
        "The posterior at a given p",
        ("berger-sellke",),
        "By the method of Berger and Sellke (1987), Table 1.",
    ),
    Entry(
        "sellke",
        "True nulls near p = 0.05",
        ("sellke",),
        "By the method of Sellke, Bayarri and Berger (2001).",
    ),
    Entry(
        "colquhoun",
        "False positive risk",
        ("colquhoun", "colquhoun-tree"),
        "By the method of Colquhoun (2014, 2017).",
    ),
    Entry("armitage", "Peeking at p", ("peeking",), "By the method of Armitage, McPherson and Rowe (1969)."),
    Entry(
        "sequential-bayes",
        "A sequential Bayes factor design",
        ("sequential-bayes",),
        "From the manual of the BFDA package, whose figures are simulations too.",
    ),
]
