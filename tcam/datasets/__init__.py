"""Labelled clips to train on."""
