"""Which tool to send each problem to.

`live` is the policy that programs use, and needs only NumPy: it stands on `features`, `predictor`, `beliefs`, `seen`
and `file`. `learning` makes one: `examples` → `fitting` → `scoring` → `tradeoff` → `result`.
"""
