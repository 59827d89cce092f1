# Punjabi drops the inherent vowel where Hindi does.
name: Gurmukhi
script: Gurmukhi
extends: hi
