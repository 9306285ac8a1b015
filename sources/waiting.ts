/** Said of a device that the inventory does not know yet. It stands alone so that asking loads no compiler. */
export const WAITING_FOR_INVENTORY = 'waiting for inventory';
