"""Working on whole models: listing, completing, mixing and pruning their n-grams.

Every operation uses one form, `linked.LinkedNgrams`, in which an n-gram is a pair of links to the
order below. `linking` finds those links, and `levels` applies it to any kind of model.
"""
