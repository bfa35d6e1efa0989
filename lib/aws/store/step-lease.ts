/** How long a step's claim lasts unless its worker renews it. */
export const stepLeaseSeconds = (): number => Number(process.env.STEPFORM_LEASE_SECONDS) || 30;
