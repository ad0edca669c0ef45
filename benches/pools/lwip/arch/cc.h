/* lwIP's defaults suit this platform. */
