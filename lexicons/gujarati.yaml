# Gujarati drops the inherent vowel where Hindi does.
name: Gujarati
script: Gujarati
extends: hi
