"""What every LightningModule, DataModule and callback builds on."""
