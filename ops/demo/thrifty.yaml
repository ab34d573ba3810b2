name: thrifty
description: The same survey, on a budget that is too small for it.
limits: {tokens: 25000, depth: 30}
steps:
  - call: survey
fallback:
  - set: {stopped_by: "${error.kind}", why: "${error.message}"}
