"""The papers' own results. They come from other data, and are shown only for comparison."""

from plantsynth.report.tables import Measure

NOTE = "Published values come from the authors' own data and are not directly comparable."

# The seedling paper's Table 3: accuracy on real images, and on WacGAN-info's samples.
SEEDLINGS = {
    "SINAR": (Measure(94.3, 1.1), Measure(61.7, 21.8)),
    "GALAP": (Measure(93.5, 2.3), Measure(63.6, 10.4)),
    "STEME": (Measure(96.3, 0.7), Measure(89.0, 5.4)),
    "CHEAL": (Measure(95.3, 1.7), Measure(63.4, 14.2)),
    "ZEAMX": (Measure(90.5, 3.1), Measure(47.2, 16.6)),
    "MATIN": (Measure(94.3, 1.6), Measure(67.0, 17.3)),
    "CAPBP": (Measure(84.0, 3.1), Measure(47.4, 8.4)),
    "GERPU": (Measure(95.8, 1.5), Measure(80.7, 6.5)),
    "BEAVA": (Measure(90.6, 4.8), Measure(59.0, 12.0)),
    "Mean": (Measure(92.7, 1.0), Measure(64.3, 4.4)),
}

# The root paper's Tables 2 and 4: FID and KID.
LATEST = {
    "model0": (21.10, 0.003),
    "model1": (17.74, 0.002),
    "model2": (21.68, 0.012),
    "model3": (17.93, 0.001),
    "model4": (19.66, 0.002),
    "model5": (21.13, 0.002),
    "model6": (27.36, 0.005),
    "model7": (23.65, 0.004),
    "at_model1": (18.59, 0.002),
    "at_model3": (36.49, 0.018),
    "at_model4": (18.53, 0.001),
}
# Its Table 6.
LOWEST_LOSS = {
    "model1": (19.56, 0.002),
    "model2": (26.30, 0.004),
    "model3": (21.10, 0.003),
    "model4": (21.69, 0.003),
    "model5": (24.02, 0.004),
    "model6": (44.90, 0.012),
    "model7": (46.14, 0.013),
}
# Its Tables 3 and 4: the subjective score out of 10.
SUBJECTIVE = dict(
    zip(LATEST, (8.2, 8.65, 8.5, 8.55, 8.55, 8.5, 8.0, 8.0, 8.45, 5.6, 8.45), strict=True)
)
# Its Table 5: minutes for 2,227 tiles.
SEPARATION_TILES = 2227
SEPARATION_MINUTES = {"threshold": 6.088, "spatial": 5.718}
# Its Table 7.
TILES = {"Ws": "2,200", "Ws + Wgs": "2,200 + 7,334", "Wn": "6,600", "Wn + Wgn": "6,600 + 22,000"}
# Its Table 8: mIoU, F1 and accuracy on real scans, and on its synthetic set.
REAL_TEST = {
    "Ws": (83.03, 90.12, 98.80),
    "Ws + Wgs": (83.20, 90.13, 98.96),
    "Wn": (86.08, 92.05, 99.08),
    "Wn + Wgn": (86.71, 92.46, 99.12),
}
SYNTHETIC_TEST = {
    "Ws": (61.04, 73.87, 82.04),
    "Ws + Wgs": (92.56, 95.98, 99.34),
    "Wn": (61.05, 69.06, 96.94),
    "Wn + Wgn": (94.65, 97.17, 99.56),
}
