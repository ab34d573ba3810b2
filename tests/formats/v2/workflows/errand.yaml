steps: {graph: errand, with: {done: []}}
output: ${errand.done}
