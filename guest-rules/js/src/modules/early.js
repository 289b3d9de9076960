// Packages keep these two functions for later, so they are wrapped for good. Returns the way to end the loading.
(function (note) {
  "use strict";
  let isLoading = true;
  const { now } = Date;
  const { random } = Math;
  Date.now = () => (isLoading ? note("the clock") : now());
  Math.random = () => (isLoading ? note("a random number") : random());
  return () => {
    isLoading = false;
  };
});
