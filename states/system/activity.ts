// Tells a cache of system facts whether anything that could have changed them has happened since it was filled.
let count = 0;

/** Called for every program that runs, and for every state that makes its changes. */
export function noteActivity(): void {
  count += 1;
}

export function activityCount(): number {
  return count;
}
