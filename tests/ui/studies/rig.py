MARKUP = "<img src=x onerror=alert(1)> ${7*7} {{value}} *a* [b](c) $$d$$"
