"""The methods, and which of them fit each kind of model."""

ORDERS = {
    "euler": 1,
    "symplectic-euler": 1,
    "symplectic-euler-position-first": 1,
    "symplectic-euler-implicit": 1,
    "verlet": 2,
    "leapfrog": 2,
    "yoshida4": 4,
    "blanes-moan4": 4,
    "blanes-moan6": 6,
    "kahan-li8": 8,
    "blanes-casas8": 8,
    "rk4": 4,
    "rk5": 5,
    "rk8": 8,
    "implicit-midpoint": 2,
    "gauss4": 4,
    "backward-euler": 1,
    "radau3": 3,
    "radau5": 5,
}

EXPLICIT = ("euler", "rk4", "rk5", "rk8")
IMPLICIT = ("implicit-midpoint", "gauss4", "backward-euler", "radau3", "radau5")
DAMPED_SPLITTINGS = ("symplectic-euler", "symplectic-euler-position-first", "verlet")

FIRST_ORDER = EXPLICIT + IMPLICIT
DAMPED = (*FIRST_ORDER, *DAMPED_SPLITTINGS, "symplectic-euler-implicit")
UNDAMPED = tuple(ORDERS)
DAMPED_PARTICLES = EXPLICIT + DAMPED_SPLITTINGS
PARTICLES = tuple(method for method in ORDERS if method not in IMPLICIT)
