title: What share of discoveries are false at 80% power, if one idea in ten works?
model: z
n: 1
lambda: 0.9
calibrate: {solve: effect, at_least: {power: 0.8}}
measures: [false_discovery_rate]
replicates: 1e6
seed: 1
