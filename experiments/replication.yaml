title: How often does a significant result replicate, and how much does it exaggerate?
model: two-sample-t
n: {from: 10, to: 1000, points: 7, spacing: log}
effect: {family: normal, scale: 0.3}
measures: [replication_rate, exaggeration, wrong_sign_rate]
replicates: 1e6
seed: 1
