---
# Every form factor, with the Ubuntu and the openEuler image.
{}
