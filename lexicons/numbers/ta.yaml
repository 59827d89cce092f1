# Tamil numbers, in ICU's rule-based number format. CLDR's rules lack the forms that join.
spellout-numbering:
  x.x: "<< புள்ளி >>"
  0: பூஜ்யம்
  1: "=%%stem=ு"
  100: "நூ>%%after-hundred>"
  200: "இருநூ>%%after-hundred>"
  300: "முந்நூ>%%after-hundred>"
  400: "நானூ>%%after-hundred>"
  500: "ஐநூ>%%after-hundred>"
  600: "அறுநூ>%%after-hundred>"
  700: "எழுநூ>%%after-hundred>"
  800: "எண்ணூ>%%after-hundred>"
  900: "தொள்ளாயிர>%%after-thousand>"
  1000: "ஆயிர>%%after-thousand>"
  2000: "<%%stem<ாயிர>%%after-thousand>"
  3000: "மூவாயிர>%%after-thousand>"
  4000: "<%%stem<ாயிர>%%after-thousand>"
  100000: "ஒரு லட்ச>%%after-thousand>"
  200000: "<< லட்ச>%%after-thousand>"
  10000000: "ஒரு கோடி>%%after-crore>"
  20000000: "<< கோடி>%%after-crore>"
stem: {  # 1 to 99, without the final u
  1: ஒன்ற, 2: இரண்ட, 3: மூன்ற, 4: நான்க, 5: ஐந்த, 6: ஆற, 7: ஏழ, 8: எட்ட, 9: ஒன்பத, 10: பத்த,
  11: பதினொன்ற, 12: பன்னிரண்ட, 13: பதின்மூன்ற, 14: பதினான்க, 15: பதினைந்த, 16: பதினாற,
  17: பதினேழ, 18: பதினெட்ட, 19: பத்தொன்பத,
  20: இருபத, 21: "இருபத்தி >>", 30: முப்பத, 31: "முப்பத்தி >>", 40: நாற்பத, 41: "நாற்பத்தி >>",
  50: ஐம்பத, 51: "ஐம்பத்தி >>", 60: அறுபத, 61: "அறுபத்தி >>", 70: எழுபத, 71: "எழுபத்தி >>",
  80: எண்பத, 81: "எண்பத்தி >>", 90: தொண்ணூற, 91: "தொண்ணூற்றி >>",
}
after-hundred: {0: று, 1: "ற்றி =%spellout-numbering="}
after-thousand: {0: ம், 1: "த்து =%spellout-numbering="}
after-crore: {0: "", 1: "யே =%spellout-numbering="}
