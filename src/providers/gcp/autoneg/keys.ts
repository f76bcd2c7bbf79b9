export const CONFIG = 'controller.autoneg.dev/neg';
export const STATUS = 'controller.autoneg.dev/neg-status';
export const SYNC = 'controller.autoneg.dev/sync';
export const FINALIZER = 'controller.autoneg.dev/neg';

export const OLD_CONFIG = 'anthos.cft.dev/autoneg';
export const OLD_STATUS = 'anthos.cft.dev/autoneg-status';
export const OLD_FINALIZER = 'anthos.cft.dev/autoneg';

/** closeout's own. */
export const INTENT = 'closeout.dev/neg-intent';
export const PAUSED = 'closeout.dev/neg-paused';
